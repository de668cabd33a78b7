<domain type='qemu'>
  <name>z</name>
  <memory unit='GiB'>2</memory>
  <os><type arch='s390x'>hvm</type></os>
  <devices>
    <disk type='file'><source file='/srv/z.img'/><target dev='vda'/><boot order='1' loadparm='a1'/></disk>
    <interface type='network'><source network='default'/></interface>
    <console type='pty'><target type='sclp'/></console>
  </devices>
</domain>
