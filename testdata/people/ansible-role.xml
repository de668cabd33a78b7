<domain type='kvm'>
  <name>app01</name>
  <memory>1048576</memory>
  <vcpu>2</vcpu>
  <clock sync="localtime"/>
  <on_poweroff>destroy</on_poweroff>
  <on_reboot>restart</on_reboot>
  <on_crash>destroy</on_crash>
  <os>
    <type arch='x86_64' machine='pc'>hvm</type>
    <bootmenu enable='no'/>
    <boot dev='hd'/>
    <boot dev='cdrom'/>
    <boot dev='network'/>
    <bios useserial='yes'/>
  </os>
  <features><acpi/><apic/><pae/></features>
  <cpu mode='host-model'><model fallback='allow'/></cpu>
  <devices>
    <disk type='volume' device='disk'>
      <driver name='qemu' type='qcow2' cache='default'/>
      <source pool='default' volume='app01'/>
      <target dev='vda'/>
    </disk>
    <interface type='network'><source network='mgmt'/><model type='virtio'/></interface>
    <serial type='file'><source path='/var/log/app01.log'/></serial>
    <serial type='pty'/>
    <console type='file'><source path='/var/log/app01.log'/><target type='serial'/></console>
    <graphics type='vnc' autoport='yes' listen='0.0.0.0'><listen type='address' address='0.0.0.0'/></graphics>
    <rng model="virtio"><backend model="random">/dev/urandom</backend></rng>
  </devices>
</domain>
