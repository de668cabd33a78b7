<domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>mac</name>
  <title>mac</title>
  <description>
    Two lines,
    indented.
  </description>
  <memory unit='KiB'>4194304</memory>
  <vcpu placement='static'>4</vcpu>
  <os><type arch='x86_64' machine='pc-q35-4.2'>hvm</type><loader readonly='yes' type='pflash'>/srv/mac/OVMF_CODE.fd</loader><nvram>/srv/mac/OVMF_VARS.fd</nvram></os>
  <features><acpi/><apic/></features>
  <devices>
    <controller type='pci' index='0' model='pcie-root'/>
    <controller type='pci' index='1' model='pcie-root-port'><model name='pcie-root-port'/><target chassis='1' port='8'/></controller>
    <controller type='usb' index='0' model='ich9-ehci1'/><controller type='usb' index='0' model='ich9-uhci1'/><controller type='usb' index='0' model='ich9-uhci2'/><controller type='usb' index='0' model='ich9-uhci3'/>
    <interface type='bridge'><mac address='52:54:0:e6:85:4'/><source bridge='virbr0'/><target dev='tap0'/><model type='vmxnet3'/><address type='pci' domain='0x0000' bus='0x00' slot='0x05' function='0x0'/></interface>
    <graphics type='spice' autoport='yes'><listen type='address'/></graphics>
    <video><model type='vga' vram='65536' heads='1' primary='yes'/></video>
  </devices>
  <qemu:commandline><qemu:arg value='-smbios'/><qemu:arg value='type=2'/><qemu:arg value='-usb'/><qemu:arg value='-device'/><qemu:arg value='usb-kbd'/></qemu:commandline>
</domain>
