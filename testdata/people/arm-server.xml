<domain type='qemu'>
  <name>arm</name>
  <memory unit='GiB'>2</memory>
  <vcpu>2</vcpu>
  <os firmware='efi'><type arch='aarch64' machine='virt'>hvm</type></os>
  <features><acpi/><gic/></features>
  <cpu mode='custom'><model>cortex-a72</model></cpu>
  <devices>
    <disk type='file'><driver type='qcow2'/><source file='/srv/arm.qcow2'/><target dev='vda'/></disk>
    <disk type='file' device='cdrom'><source file='/srv/seed.iso'/><target dev='sda'/></disk>
    <controller type='scsi' model='virtio-scsi'/>
    <controller type='usb'/>
    <interface type='network'><source network='default'/></interface>
    <console type='pty'/>
    <input type='keyboard' bus='usb'/>
    <graphics type='vnc'/>
  </devices>
</domain>
