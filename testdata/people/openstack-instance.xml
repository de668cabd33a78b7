<domain type="kvm">
  <uuid>5F2B3C1A9E7D4B6C8A0F1E2D3C4B5A69</uuid>
  <name>instance-0000002a</name>
  <memory>2097152</memory>
  <vcpu>1</vcpu>
  <metadata><nova:instance xmlns:nova="http://openstack.org/xmlns/libvirt/nova/1.1"><nova:name>vm</nova:name><nova:flavor name="small"><nova:swap>0</nova:swap></nova:flavor><nova:ports/></nova:instance></metadata>
  <sysinfo type="smbios"><system><entry name="product">Compute</entry><entry name="uuid">5F2B3C1A-9E7D-4B6C-8A0F-1E2D3C4B5A69</entry><entry name="family">Virtual Machine</entry></system></sysinfo>
  <os><type machine="q35">hvm</type><boot dev="hd"/><smbios mode="sysinfo"/></os>
  <features><acpi/><apic/><vmcoreinfo/></features>
  <cputune><shares>1024</shares></cputune>
  <cpu mode="custom" match="exact"><model>Nehalem</model><topology sockets="1" cores="1" threads="1"/><feature name="pcid" policy="require"/><feature name="aes"/></cpu>
  <devices>
    <disk type="file" device="disk"><driver name="qemu" type="qcow2" cache="none"/><source file="/srv/2a/disk"/><target dev="vda" bus="virtio"/></disk>
    <interface type="ethernet"><mac address="fa:16:3e:aa:bb:cc"/><model type="virtio"/><driver name="vhost" rx_queue_size="512"/><mtu size="1442"/><target dev="tap3f1c2d4e-5a"/><bandwidth><inbound average="1000" peak="0"/><outbound average="0"/></bandwidth></interface>
    <serial type="pty"><log file="/srv/2a/console.log" append="off"/></serial>
    <graphics type="vnc" autoport="yes" listen="10.0.0.5"/>
    <video><model type="virtio"/></video>
    <input type="tablet" bus="usb"/>
    <controller type="pci" model="pcie-root"/><controller type="pci" model="pcie-root-port"/><controller type="pci" model="pcie-root-port"/>
    <controller type="usb" index="0"/>
    <memballoon model="virtio"><stats period="10"/></memballoon>
  </devices>
</domain>
