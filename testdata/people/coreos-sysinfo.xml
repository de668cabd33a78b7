<domain type='kvm'>
  <name>fcos</name>
  <memory unit='MiB'>2048</memory>
  <vcpu>2</vcpu>
  <sysinfo type='fwcfg'><entry name='opt/com.coreos/config' file='/srv/fcos.ign'/></sysinfo>
  <os><type arch='x86_64' machine='q35'>hvm</type></os>
  <features><acpi/></features>
  <devices>
    <disk type='file'><driver type='qcow2'/><source file='/srv/fcos.qcow2'><seclabel model='dac' relabel='no'/></source><target dev='vda'/></disk>
    <interface type='network'><source network='default'/><model type='virtio'/><boot order='2'/></interface>
    <console type='pty'><log file='/srv/fcos.log'/><target type='serial'/></console>
    <channel type='unix'><source mode='bind'/><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
  </devices>
  <seclabel type='static' model='dac' relabel='yes'><label>qemu:qemu</label></seclabel>
</domain>
