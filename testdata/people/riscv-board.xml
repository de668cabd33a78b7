<domain type='qemu'>
  <name>rv</name>
  <memory unit='GiB'>2</memory>
  <os><type arch='riscv64' machine='virt'>hvm</type><kernel>/srv/u-boot.elf</kernel></os>
  <devices>
    <disk type='file'><source file='/srv/rv.img'/><target dev='vda'/></disk>
    <interface type='user'/>
    <serial type='pty'/>
    <rng model='virtio'><backend model='random'/></rng>
  </devices>
</domain>
