<domain type="kvm">
  <name>flatcar-0</name>
  <description></description>
  <memory unit="MiB">4096</memory>
  <vcpu>2</vcpu>
  <os><type arch="x86_64" machine="pc">hvm</type><kernel></kernel><initrd></initrd><cmdline></cmdline><boot dev="hd"></boot><boot dev="network"></boot></os>
  <features><pae></pae><acpi></acpi><apic></apic></features>
  <cpu mode="host-model"></cpu>
  <devices>
    <controller type="scsi" model="virtio-scsi"></controller>
    <disk type="file" device="disk"><driver name="qemu" type="qcow2"></driver><source file="/srv/pool/flatcar.img"></source><target dev="sda" bus="scsi"></target><wwn>05ABCD12F3E4D5C6</wwn></disk>
    <filesystem type="mount" accessmode="mapped"><source dir="/srv/share"></source><target dir="share"></target><readonly></readonly></filesystem>
    <interface type="bridge"><source bridge="br0"></source><model type="virtio"></model></interface>
    <graphics type="vnc" autoport="yes" websocket="-1"><listen type="address" address="127.0.0.1"></listen></graphics>
    <video><model type="cirrus"></model></video>
  </devices>
  <commandline xmlns="http://libvirt.org/schemas/domain/qemu/1.0"><arg value="-fw_cfg"></arg><arg value="name=opt/org.flatcar-linux/config,file=/srv/pool/0.ign"></arg></commandline>
</domain>
