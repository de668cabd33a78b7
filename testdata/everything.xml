<domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>everything</name>
  <title>One of most things, and nothing that libvirt would add or drop</title>
  <metadata>
    <fleet:owner xmlns:fleet='urn:example:fleet'><fleet:team>storage</fleet:team></fleet:owner>
  </metadata>
  <memory unit='GiB'>4</memory>
  <memtune><hard_limit unit='GiB'>6</hard_limit></memtune>
  <memoryBacking><source type='memfd'/><access mode='shared'/></memoryBacking>
  <blkiotune><weight>300</weight></blkiotune>
  <vcpu>2</vcpu>
  <cputune>
    <shares>2048</shares>
    <vcpupin vcpu='0' cpuset='4'/>
    <vcpupin vcpu='1' cpuset='5'/>
    <emulatorpin cpuset='0-1'/>
  </cputune>
  <numatune><memory mode='preferred' nodeset='1'/></numatune>
  <sysinfo type='smbios'><system><entry name='serial'>A1</entry></system></sysinfo>
  <os><type arch='x86_64' machine='q35'>hvm</type><smbios mode='sysinfo'/></os>
  <features><apic/><kvm><hidden state='on'/></kvm></features>
  <cpu mode='host-passthrough'><topology sockets='1' cores='2' threads='1'/><feature policy='disable' name='hle'/></cpu>
  <clock offset='localtime'><timer name='hpet' present='no'/></clock>
  <on_crash>restart</on_crash>
  <pm><suspend-to-mem enabled='no'/></pm>
  <devices>
    <disk type='file' device='disk'>
      <driver name='qemu' type='qcow2' cache='none'/>
      <source file='/srv/root.qcow2'>
        <encryption format='luks'><secret type='passphrase' uuid='0a81f5b2-8403-7b23-c8d6-21ccc2f80d6f'/></encryption>
      </source>
      <target dev='vda' bus='virtio'/>
      <iotune><total_iops_sec>500</total_iops_sec></iotune>
      <serial>ROOT</serial>
    </disk>
    <disk type='network' device='disk'>
      <source protocol='rbd' name='pool/data'><host name='mon1' port='6789'/><host name='mon2' port='6789'/></source>
      <target dev='vdb' bus='virtio'/>
    </disk>
    <controller type='scsi' index='1' model='virtio-scsi'><driver queues='2'/></controller>
    <lease><lockspace>a</lockspace><key>b</key><target path='/srv/lease'/></lease>
    <filesystem type='mount'><driver type='virtiofs'/><source dir='/srv/share'/><target dir='share'/></filesystem>
    <interface type='bridge'>
      <mac address='52:54:00:00:00:01'/>
      <source bridge='br0'/>
      <model type='virtio'/>
      <bandwidth><inbound average='1000'/></bandwidth>
    </interface>
    <smartcard mode='host'/>
    <parallel type='file'><source path='/srv/lp'/></parallel>
    <channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
    <input type='tablet' bus='virtio'/>
    <tpm model='tpm-crb'><backend type='emulator' version='2.0'/></tpm>
    <graphics type='vnc' port='5911' passwd='secret'/>
    <sound model='ich9'><codec type='micro'/></sound>
    <video><model type='virtio'/></video>
    <hostdev mode='subsystem' type='pci' managed='yes'>
      <source><address domain='0x0000' bus='0x81' slot='0x00' function='0x1'/></source>
      <rom bar='off'/>
    </hostdev>
    <hostdev mode='subsystem' type='usb'><source><vendor id='0x1234'/><product id='0xbeef'/></source></hostdev>
    <redirdev bus='usb' type='tcp'><source mode='connect' host='localhost' service='4000'/></redirdev>
    <watchdog model='i6300esb' action='poweroff'/>
    <memballoon model='none'/>
    <rng model='virtio'><backend model='random'>/dev/urandom</backend></rng>
    <panic model='hyperv'/>
    <shmem name='glass'><model type='ivshmem-plain'/><size unit='M'>32</size></shmem>
    <iommu model='intel'/>
    <vsock model='virtio'><cid auto='no' address='7'/></vsock>
  </devices>
  <qemu:commandline>
    <qemu:arg value='-no-reboot'/>
    <qemu:env name='A' value='1'/>
  </qemu:commandline>
</domain>
