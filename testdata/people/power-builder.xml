<domain type='qemu'>
  <name>p</name>
  <memory unit='MiB'>1000</memory>
  <os><type arch='ppc64le'>hvm</type></os>
  <devices>
    <disk type='file'><source file='/srv/p.img'/><target dev='sda'/></disk>
    <interface type='network'><source network='default'/></interface>
    <console type='pty'/>
    <graphics type='vnc'/>
  </devices>
</domain>
