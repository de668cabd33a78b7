<domain type='kvm'>
  <name>vnf</name>
  <memory unit='GiB'>4</memory>
  <memoryBacking><hugepages><page size='1' unit='G' nodeset='0'/></hugepages><allocation mode='immediate'/></memoryBacking>
  <vcpu>4</vcpu>
  <cputune><shares>4096</shares><period>0</period><quota>0</quota></cputune>
  <numatune><memory nodeset='0'/><memnode cellid='0' mode='strict' nodeset='0'/></numatune>
  <os><type arch='x86_64' machine='q35'>hvm</type></os>
  <features><acpi/><ioapic driver='qemu'/></features>
  <cpu mode='host-model'><numa><cell cpus='0,1,2,3' memory='4' unit='GiB' memAccess='shared'/></numa></cpu>
  <devices>
    <interface type='hostdev' managed='yes'><mac address='52:54:00:6d:90:02'/><source><address type='pci' domain='0' bus='0x3b' slot='2' function='1'/></source><vlan><tag id='100'/></vlan></interface>
    <interface type='vhostuser'><source type='unix' path='/run/vhu0' mode='server'/><model type='virtio'/><driver queues='2' rx_queue_size='1024'><host mrg_rxbuf='on'/><guest/></driver></interface>
    <iommu model='intel'><driver intremap='on' caching_mode='on'/></iommu>
  </devices>
</domain>
