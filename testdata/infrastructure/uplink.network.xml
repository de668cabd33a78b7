<network>
  <name>uplink</name>
  <forward mode='bridge'/>
  <bridge name='br0'/>
  <virtualport type='openvswitch'/>
  <portgroup name='servers' default='yes'><vlan><tag id='10'/></vlan></portgroup>
  <portgroup name='trunk'><vlan><tag id='10'/><tag id='20'/></vlan></portgroup>
</network>
