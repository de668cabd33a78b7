<domain type='kvm'>
  <name>seat</name>
  <memory unit='MiB'>6000</memory>
  <vcpu cpuset='2,3,4,5'>4</vcpu>
  <sysinfo type='smbios'><bios><entry name='vendor'>ACME</entry><entry name='date'>01/02/2020</entry></bios><system><entry name='manufacturer'> ACME </entry><entry name='serial'></entry></system><baseBoard/></sysinfo>
  <os><type arch='x86_64' machine='q35'>hvm</type><smbios mode='sysinfo'/></os>
  <features><acpi/><apic eoi='on'/><pmu/><hap/><pvspinlock/><smm/><vmcoreinfo/></features>
  <clock offset='localtime'><timer name='tsc' present='yes' mode='native'/><timer name='kvmclock' present='no'/></clock>
  <devices>
    <input type='evdev'><source dev='/dev/null'/></input>
    <input type='evdev'><source dev='/dev/zero' grab='all' repeat='on' grabToggle='ctrl-ctrl'/></input>
    <hostdev mode='subsystem' type='scsi'><source><adapter name='scsi_host2'/><address bus='0' target='0' unit='0'/></source><readonly/></hostdev>
    <disk type='block' device='lun' sgio='filtered'><source dev='/dev/sr0'/><target dev='sdb' bus='scsi'/></disk>
  </devices>
</domain>
