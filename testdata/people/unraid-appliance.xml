<domain type='kvm'>
  <name>home</name>
  <memory>2097152</memory>
  <memoryBacking><nosharepages/><source type='memfd'/><access mode='shared'/></memoryBacking>
  <vcpu>2</vcpu>
  <os><type arch='x86_64' machine='pc-q35-6.2'>hvm</type></os>
  <features><acpi/><apic/></features>
  <cpu mode='host-passthrough'><topology sockets='1' cores='1' threads='2'/></cpu>
  <devices>
    <disk type='file' device='disk'><driver name='qemu' type='qcow2' cache='writeback'/><source file='/mnt/user/domains/home.qcow2'/><target dev='hdc' bus='sata' rotation_rate='1'/><boot order='1'/></disk>
    <controller type='usb' index='0' model='qemu-xhci' ports='15'/>
    <filesystem type='mount' accessmode='passthrough'><driver type='virtiofs' queue='1024'/><binary path='/usr/libexec/virtiofsd' xattr='on'><cache mode='always'/><sandbox mode='chroot'/></binary><source dir='/mnt/user/media/'/><target dir='media'/></filesystem>
    <hostdev mode='subsystem' type='usb' managed='no'><source startupPolicy='optional'><vendor id='0x10C4'/><product id='0xEA60'/></source></hostdev>
    <hostdev mode='subsystem' type='usb'><source><address bus='001' device='004'/></source></hostdev>
    <graphics type='vnc' port='-1' autoport='yes' websocket='-1' listen='0.0.0.0' sharePolicy='ignore'/>
  </devices>
</domain>
