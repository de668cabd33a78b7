<domain type='qemu'>
  <name>pc</name>
  <uuid>7c1f0e52-3b4a-4d6e-9f10-2a5b8c7d6e02</uuid>
  <memory unit='MiB'>64</memory>
  <os><type arch='x86_64' machine='pc-i440fx-7.2'>hvm</type><boot dev='hd'/></os>
  <features><acpi/><pae/></features>
  <devices>
    <disk type='file' device='disk'><source file='DIR/a.img'/><target dev='hda'/></disk>
    <disk type='file' device='disk'><source file='DIR/b.img'/><target dev='vda'/></disk>
    <disk type='file' device='floppy'><target dev='fda'/></disk>
    <interface type='user'><mac address='52:54:00:00:02:01'/></interface>
    <parallel type='null'/>
    <console type='pty'/>
    <console type='pty'><target type='virtio'/></console>
    <hub type='usb'><address type='usb' bus='0' port='1'/></hub>
    <redirdev bus='usb' type='null'><address type='usb' bus='0' port='2'/></redirdev>
    <redirfilter><usbdev class='0x08' allow='yes'/><usbdev allow='no'/></redirfilter>
    <graphics type='vnc'><listen type='none'/></graphics>
    <sound model='ac97'/>
  </devices>
</domain>
