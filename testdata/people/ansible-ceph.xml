<domain type='kvm'>
  <name>ceph-client</name>
  <memory unit='G'>4</memory>
  <vcpu>4</vcpu>
  <os><type arch='x86_64' machine='q35'>hvm</type></os>
  <features><acpi/></features>
  <devices>
    <disk type='network' device='disk'>
      <driver name='qemu' type='raw' cache='writeback' discard='unmap'/>
      <auth username='libvirt'><secret type='ceph' uuid='2A5B08E4-3DCA-4FF9-9A9D-40389758D081'/></auth>
      <source protocol='rbd' name='vms/root'><host name='mon1' port='6789'/><host name='mon2' transport='tcp'/></source>
      <target dev='vda' bus='virtio'/>
      <iotune><total_iops_sec>500</total_iops_sec><read_bytes_sec>0</read_bytes_sec></iotune>
    </disk>
    <disk type='network' device='cdrom'><source protocol='https' name='/pub/boot.iso'><host name='mirror.example'/></source><target dev='sda' bus='sata'/></disk>
    <disk type='network'><source protocol='nbd' name='scratch'><host name='nbd.example'/></source><target dev='vdb'/></disk>
    <interface type='bridge'><source bridge='ovs0'/><virtualport type='openvswitch'/><vlan><tag id='42'/></vlan><model type='virtio'/><mtu size='9000'/></interface>
    <interface type='bridge'><source bridge='ovs0'/><virtualport type='openvswitch'/><vlan><tag id='1' nativeMode='untagged'/><tag id='2'/></vlan><model type='virtio'/></interface>
  </devices>
</domain>
