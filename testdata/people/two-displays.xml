<domain type='kvm'>
  <name>twin</name>
  <memory unit='GiB'>2</memory>
  <os><type machine='q35'>hvm</type></os>
  <features><acpi/></features>
  <devices>
    <graphics type='vnc' port='0'><listen type='network' network='default'/></graphics>
    <video><model type='virtio'/></video>
    <video><model type='qxl' primary='yes' ram='100000'/></video>
    <disk type='file' device='disk'><source file='/srv/stick.img'/><target dev='sda' bus='usb' removable='on'/></disk>
    <disk type='file' device='cdrom'><source file=''/><target dev='sdb' bus='sata' tray='closed'/></disk>
    <watchdog model='i6300esb' action='poweroff'/>
  </devices>
</domain>
