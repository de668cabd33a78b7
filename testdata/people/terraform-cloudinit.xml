<domain type="kvm">
  <name>web-1</name>
  <memory unit="MiB">2048</memory>
  <vcpu>2</vcpu>
  <os><type>hvm</type></os>
  <features><pae></pae><acpi></acpi><apic></apic></features>
  <cpu></cpu>
  <devices>
    <disk type="volume" device="disk"><driver name="qemu" type="qcow2"></driver><source pool="default" volume="web-1.qcow2"></source><target dev="vda" bus="virtio"></target></disk>
    <disk type="file" device="cdrom"><driver name="qemu" type="raw"></driver><source file="/srv/pool/init.iso"></source><target dev="hdd" bus="ide"></target><serial>cloudinit</serial></disk>
    <interface type="network"><mac address="52:54:00:3A:9C:01"></mac><source network="default"></source><model type="virtio"></model></interface>
    <console><target type="serial" port="0"></target></console>
    <console type="pty"><target type="virtio" port="1"></target></console>
    <channel type="unix"><target type="virtio" name="org.qemu.guest_agent.0"></target></channel>
    <graphics type="spice" autoport="yes"><listen type="address"></listen></graphics>
    <rng model="virtio"><backend model="random">/dev/urandom</backend></rng>
  </devices>
</domain>
