<domain type="kvm" xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
  <name>gaming</name>
  <memory unit="GiB">16</memory>
  <memoryBacking><hugepages/><locked/></memoryBacking>
  <vcpu placement="static">6</vcpu>
  <iothreads>1</iothreads>
  <cputune>
    <vcpupin vcpu="1" cpuset="8"/><vcpupin vcpu="0" cpuset="2"/><vcpupin vcpu="2" cpuset="3"/><vcpupin vcpu="3" cpuset="9"/>
    <emulatorpin cpuset="0,1,6,7"/><iothreadpin iothread="1" cpuset="0,6"/>
    <vcpusched vcpus="0-5" scheduler="fifo" priority="1"/><iothreadsched iothreads="1" scheduler="fifo" priority="98"/>
  </cputune>
  <os firmware="efi"><type arch="x86_64" machine="q35">hvm</type><bootmenu enable="yes"/><smbios mode="host"/></os>
  <features><acpi/><apic/><hyperv><vendor_id state="on" value="randomid"/></hyperv><kvm><hidden state="on"/></kvm><vmport state="off"/><ioapic driver="kvm"/></features>
  <cpu mode="host-passthrough" check="none"><topology sockets="1" cores="3" threads="2"/><feature policy="disable" name="hypervisor"/></cpu>
  <devices>
    <disk type="block" device="disk"><driver name="qemu" type="raw" cache="none" io="native" discard="unmap" iothread="1" queues="6"/><source dev="/dev/disk/by-id/nvme-x"/><target dev="vda" bus="virtio"/></disk>
    <hostdev mode="subsystem" type="pci" managed="yes"><source><address domain="0" bus="1" slot="0" function="0"/></source><rom bar="on" file="/srv/gpu.rom"/><address type="pci" bus="5" slot="0" function="0" multifunction="on"/></hostdev>
    <hostdev mode="subsystem" type="pci" managed="yes"><driver name="vfio"/><source><address domain="0" bus="1" slot="0" function="1"/></source><address type="pci" bus="5" slot="0" function="1"/></hostdev>
    <input type="mouse" bus="virtio"/><input type="keyboard" bus="virtio"/>
    <memballoon model="none"/>
  </devices>
  <qemu:commandline><qemu:arg value="-fw_cfg"/><qemu:arg value="opt/ovmf/X-PciMmio64Mb,string=65536"/></qemu:commandline>
</domain>
