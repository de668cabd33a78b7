<domain type='qemu'>
  <name>q35</name>
  <uuid>7c1f0e52-3b4a-4d6e-9f10-2a5b8c7d6e01</uuid>
  <title>desk</title>
  <metadata><fleet:owner xmlns:fleet='urn:example:fleet' team='storage'/></metadata>
  <maxMemory slots='4' unit='GiB'>2</maxMemory>
  <vcpu current='2'>4</vcpu>
  <iothreads>1</iothreads>
  <memoryBacking><source type='memfd'/></memoryBacking>
  <sysinfo type='smbios'>
    <system><entry name='manufacturer'>Example</entry><entry name='serial'>A1</entry></system>
    <oemStrings><entry>role=desk</entry></oemStrings>
  </sysinfo>
  <os>
    <type arch='x86_64' machine='pc-q35-7.2'>hvm</type>
    <smbios mode='sysinfo'/>
  </os>
  <features><acpi/><apic/><vmport state='off'/><smm state='on'/><ioapic driver='qemu'/></features>
  <cpu mode='custom'>
    <model>qemu64</model>
    <topology sockets='2' cores='2' threads='1'/>
    <feature policy='require' name='aes'/>
    <feature policy='disable' name='svm'/>
    <numa>
      <cell cpus='0-1' memory='64' unit='MiB'/>
      <cell cpus='2-3' memory='64' unit='MiB'/>
    </numa>
  </cpu>
  <clock offset='utc'><timer name='rtc' tickpolicy='catchup'/><timer name='hpet' present='no'/></clock>
  <pm><suspend-to-mem enabled='no'/></pm>
  <devices>
    <disk type='file' device='disk'>
      <driver name='qemu' type='raw' cache='unsafe'/>
      <source file='DIR/a.img'/>
      <target dev='vda' bus='virtio'/>
      <serial>root</serial>
      <iotune><total_iops_sec>500</total_iops_sec></iotune>
      <boot order='1'/>
    </disk>
    <disk type='file' device='disk'><source file='DIR/b.img'/><target dev='sda' bus='scsi'/></disk>
    <disk type='file' device='cdrom'><target dev='sdc' bus='sata'/></disk>
    <controller type='usb' model='qemu-xhci' ports='8'/>
    <controller type='scsi' model='virtio-scsi'/>
    <interface type='user'><mac address='52:54:00:00:01:01'/><model type='virtio'/></interface>
    <interface type='user'><mac address='52:54:00:00:01:02'/><model type='e1000e'/></interface>
    <serial type='pty'/>
    <channel type='pty'><target type='virtio' name='org.example.a'/></channel>
    <channel type='null'><target type='virtio' name='org.example.b'/></channel>
    <input type='tablet' bus='usb'><address type='usb' bus='0' port='1'/></input>
    <input type='keyboard' bus='virtio'/>
    <graphics type='vnc'><listen type='none'/></graphics>
    <sound model='ich9'/>
    <video><model type='vga'/></video>
    <watchdog model='i6300esb' action='reset'/>
    <memballoon model='virtio'/>
    <rng model='virtio'><backend model='random'>/dev/urandom</backend></rng>
    <panic model='isa'/>
    <memory model='dimm'><target><size unit='MiB'>32</size><node>0</node></target><address type='dimm' slot='0' base='0x100000000'/></memory>
    <iommu model='intel'><driver intremap='on'/></iommu>
  </devices>
</domain>
