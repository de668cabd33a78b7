<domain type="kvm">
  <name>packer-1a2b</name>
  <memory unit="MiB">512</memory>
  <vcpu>1</vcpu>
  <os><type arch="x86_64">hvm</type><boot dev="hd"></boot></os>
  <features><pae></pae><acpi></acpi><apic></apic></features>
  <clock offset="timezone" timezone="Europe/Oslo"></clock>
  <devices>
    <disk type="volume" device="disk"><driver type="qcow2"></driver><source pool="default" volume="a"></source><target dev="sda" bus="sata"></target><alias name="ua-artifact"></alias></disk>
    <disk type="volume" device="cdrom"><source pool="default" volume="b"></source><target dev="sdb" bus="sata"></target></disk>
    <interface type="network"><source network="default"></source><model type="virtio"></model><alias name="ua-communicator"></alias></interface>
    <serial type="pty"><alias name="ua-serial-console"></alias></serial>
    <console type="pty"><target type="virtio"></target><alias name="ua-virtual-console"></alias></console>
    <graphics type="vnc" port="-1"></graphics>
  </devices>
</domain>
