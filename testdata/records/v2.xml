<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>v2</name>
  <uuid>5fa39415-2f8a-40eb-a350-59670cd42a60</uuid>
  <title>ours</title>
  <metadata>
    <app xmlns="urn:ours">ours</app>
    <app xmlns="urn:theirs"/>
    <domkeep:sync xmlns:domkeep="https://github.com/domkeep/domkeep/sync" version="2">H4sIAAAAAAAA/6xSTY+bMBC991egOdN1SElaWcaH3vsL1lE1MQYs4Y/ahuxqxX+vDAu756qX5DF+8+bNxxu4h1UhAn1+h0ABSmidQW2BAttQkV69agT8UWYSwJlFo/h8ZmQFLOk0Ku6mEBnZMDMqYYsJOUPvixcz2tgImIKlmZY1CHrPGfkgGmVceC0mq1Mj4Jf+KYBf68zIcc5c5Cz7KDDIoRHw8uP6+1oLKAzKQdvV37eLAD7MhpHM5IzkpE5hmoKKnKH0Olfe/j7irZq1zEDbpEKHUu0d34Nue5X9RjcFqYot0Ag4+tgeOCNHMmd9QD9oGQuPMT7aRsDzQ6dhUGN7E7CLz1auCjubM3I4kc4YtO2orTrGN6TkKSGjvs86pCcXehLloAxGsu2J5AWR6umUZTH0/5RZzDhO2d7XaO7avS8r9P9Bce27qsrt+/NI9hLkU995HKsUzye5DWa91Hx1QOFyppeank5U1rSr6fc7LOXxeGxgthKWWwl7MaBvUOUf1wE9l4AJaLUsy2358jcAAP//UZej+Q8DAAA=</domkeep:sync>
  </metadata>
  <memory unit='KiB'>65536</memory>
  <currentMemory unit='KiB'>65536</currentMemory>
  <vcpu placement='static'>1</vcpu>
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
    <boot dev='hd'/>
  </os>
  <features>
    <acpi/>
  </features>
  <cpu mode='custom' match='exact' check='none'>
    <model fallback='forbid'>qemu64</model>
  </cpu>
  <clock offset='utc'/>
  <on_poweroff>destroy</on_poweroff>
  <on_reboot>restart</on_reboot>
  <on_crash>destroy</on_crash>
  <devices>
    <emulator>/usr/bin/qemu-system-x86_64</emulator>
    <controller type='usb' index='0' model='qemu-xhci'>
      <address type='pci' domain='0x0000' bus='0x03' slot='0x00' function='0x0'/>
    </controller>
    <controller type='sata' index='0'>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
    </controller>
    <controller type='pci' index='0' model='pcie-root'/>
    <controller type='pci' index='1' model='pcie-root-port'>
      <model name='pcie-root-port'/>
      <target chassis='1' port='0x10'/>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x0' multifunction='on'/>
    </controller>
    <controller type='pci' index='2' model='pcie-to-pci-bridge'>
      <model name='pcie-pci-bridge'/>
      <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
    </controller>
    <controller type='pci' index='3' model='pcie-root-port'>
      <model name='pcie-root-port'/>
      <target chassis='3' port='0x11'/>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x1'/>
    </controller>
    <controller type='pci' index='4' model='pcie-root-port'>
      <model name='pcie-root-port'/>
      <target chassis='4' port='0x12'/>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x2'/>
    </controller>
    <controller type='pci' index='5' model='pcie-root-port'>
      <model name='pcie-root-port'/>
      <target chassis='5' port='0x13'/>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x3'/>
    </controller>
    <interface type='bridge'>
      <mac address='52:54:00:c4:f4:7b'/>
      <source bridge='ours'/>
      <model type='rtl8139'/>
      <address type='pci' domain='0x0000' bus='0x02' slot='0x01' function='0x0'/>
    </interface>
    <interface type='bridge'>
      <mac address='52:54:00:42:b9:d8'/>
      <source bridge='theirs'/>
      <model type='rtl8139'/>
      <address type='pci' domain='0x0000' bus='0x02' slot='0x02' function='0x0'/>
    </interface>
    <input type='mouse' bus='ps2'/>
    <input type='keyboard' bus='ps2'/>
    <graphics type='vnc' port='-1' autoport='yes' passwd='ours'>
      <listen type='address'/>
    </graphics>
    <audio id='1' type='none'/>
    <video>
      <model type='cirrus' vram='16384' heads='1' primary='yes'/>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0'/>
    </video>
    <memballoon model='virtio'>
      <address type='pci' domain='0x0000' bus='0x04' slot='0x00' function='0x0'/>
    </memballoon>
  </devices>
  <qemu:commandline>
    <qemu:arg value='-smbios'/>
    <qemu:arg value='type=11,value=role=ours'/>
    <qemu:arg value='-smbios'/>
    <qemu:arg value='type=11,value=role=theirs'/>
  </qemu:commandline>
</domain>
