<domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>proj_default</name>
  <title></title>
  <description>Source: /home/dev/proj/Vagrantfile</description>
  <uuid></uuid>
  <memory>524288</memory>
  <vcpu>1</vcpu>
  <cpu mode='host-model'><model fallback='allow'></model></cpu>
  <os><type>hvm</type><bootmenu enable='no'/><kernel></kernel><initrd></initrd><cmdline></cmdline></os>
  <features><acpi/><apic/><pae/></features>
  <clock offset='utc'></clock>
  <devices>
    <disk type='file' device='disk'><alias name='ua-box-volume-0'/><driver name='qemu' type='qcow2' cache='default'/><source file='/srv/proj.img'/><target dev='vda' bus='virtio'/></disk>
    <interface type='network'><alias name='ua-net-0'/><source network='vagrant'/><target dev='vnet0'/><model type='virtio'/><driver iommu='off'/></interface>
    <serial type='pty'><target port='0'/></serial>
    <console type='pty'><target port='0'/></console>
    <input type='mouse' bus='ps2'/>
    <graphics type='vnc' port='-1' autoport='yes' websocket='-1' listen='127.0.0.1' keymap='en-us'/>
    <video><model type='cirrus' vram='16384' heads='1'/></video>
  </devices>
  <qemu:commandline></qemu:commandline>
</domain>
