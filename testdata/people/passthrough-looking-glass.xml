<domain type='kvm'>
  <name>glass</name>
  <memory unit='GiB'>12</memory>
  <vcpu>4</vcpu>
  <os firmware='efi'><type machine='q35'>hvm</type><firmware><feature enabled='no' name='secure-boot'/></firmware></os>
  <features><acpi/></features>
  <devices>
    <shmem name='looking-glass'><model type='ivshmem-plain'/><size unit='M'>32</size></shmem>
    <hostdev mode='subsystem' type='pci' managed='yes'><source><address bus='0x0a' slot='0x00' function='0x0'/></source></hostdev>
    <graphics type='spice' port='5900' autoport='no' listen='127.0.0.1'><clipboard copypaste='yes'/><mouse mode='server'/><filetransfer enable='no'/></graphics>
    <video><model type='none'/></video>
    <sound model='ich9'><codec type='micro'/><audio id='1'/></sound>
    <audio id='1' type='pulseaudio' serverName='/run/user/1000/pulse/native'><input mixingEngine='no'/><output/></audio>
  </devices>
</domain>
