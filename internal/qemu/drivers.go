package qemu

import "github.com/domkeep/domkeep/internal/libvirt"

// OnPCI reports whether -device with this driver is known to take a PCI slot, on a machine that has PCI.
func OnPCI(driver string) bool {
	return libvirt.MatchesAny(`*-pci|*-pci-*transitional|vfio-pci-*|pci-*|pcie-*|ioh3420|pxb*|i82801b11-bridge|`+
		`e1000*|igb|rtl8139|vmxnet3|ne2k_pci|pcnet|tulip|i8255*|i82562|i82801|`+
		`virtio-net|virtio-blk|virtio-rng|virtio-scsi|virtio-serial|virtio-balloon|virtio-gpu|virtio-9p|virtio-mouse|virtio-keyboard|virtio-tablet|`+
		`VGA|cirrus-vga|secondary-vga|ati-vga|qxl|qxl-vga|vmware-svga|bochs-display|virtio-vga*|vhost-user-vga|`+
		`AC97|ES1370|intel-hda|ich9-intel-hda|qemu-xhci|nec-usb-xhci|usb-ehci|ich9-usb-*|piix3-usb-uhci|piix4-usb-uhci|`+
		`ahci|ich9-ahci|nvme|lsi|lsi53c*|megasas*|mptsas1068|pvscsi|am53c974|dc390|ivshmem-*|i6300esb|edu`, driver)
}

// OffPCI reports whether a driver is known to take no PCI slot.
func OffPCI(driver string) bool {
	return !OnPCI(driver) && libvirt.MatchesAny(`*-device|*-cpu|*-iommu|usb-*|isa-*|scsi-*|ide-*|hda-*|tpm-*|ipmi-*|ccid-*|nvme-ns|`+
		`virtserialport|virtconsole|vmcoreinfo|vmgenid|loader|pvpanic|ramfb|pc-dimm|nvdimm|floppy|sb16|ib700|vmport|vmmouse`, driver)
}
