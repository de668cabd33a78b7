<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>dev</name>
  <memory unit='m'>512</memory>
  <os><type arch='x86_64'>hvm</type><kernel>/src/bzImage</kernel><cmdline>
    console=ttyS0 root=/dev/root
  </cmdline></os>
  <cpu mode='maximum'/>
  <on_reboot>destroy</on_reboot>
  <devices>
    <filesystem><source dir='/src/root/'/><target dir='/dev/root'/></filesystem>
    <interface type='user'><ip address='10.0.2.0' prefix='24'/><model type='e1000'/></interface>
    <serial type='unix'><source path='/tmp/dev.sock' mode='bind'/><target port='1'/></serial>
    <console type='pty'><target type='virtio'/></console>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
  </devices>
  <seclabel type='none'/>
  <qemu:commandline><qemu:arg value='-s'/><qemu:env name='QEMU_AUDIO_DRV' value='none'/></qemu:commandline>
</domain>
