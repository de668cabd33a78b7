<domain type='kvm'>
  <name>kube</name>
  <memory unit='MiB'>2200</memory>
  <vcpu>2</vcpu>
  <features><acpi/><apic/><pae/></features>
  <cpu mode='host-passthrough'>
  </cpu>
  <os><type>hvm</type><boot dev='cdrom'/><boot dev='hd'/><bootmenu enable='no'/></os>
  <devices>
    <disk type='file' device='cdrom'><source file='/srv/boot.iso'/><target dev='hdc' bus='scsi'/><readonly/></disk>
    <disk type='file' device='disk'><driver name='qemu' type='raw' cache='default' io='threads'/><source file='/srv/kube.raw'/><target dev='hda' bus='virtio'/></disk>
    <interface type='network'><source network='kube-net'/><model type='virtio'/></interface>
    <interface type='network'><source network='default'/><model type='virtio'/></interface>
    <serial type='pty'><target port='0'/></serial>
    <console type='pty'><target type='serial' port='0'/></console>
    <rng model='virtio'><backend model='random'>/dev/random</backend></rng>
  </devices>
</domain>
