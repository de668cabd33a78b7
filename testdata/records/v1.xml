<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>v1</name>
  <title>ours</title>
  <metadata>
    <app xmlns='urn:ours'>ours</app>
    <app xmlns='urn:theirs'/>
    <domkeep:sync xmlns:domkeep='https://github.com/domkeep/domkeep/sync' version='1'>H4sIAAAAAAACA22P2W7DIBBFf8Xyc5KpHxthfqSqogkQjMRWZmy3f19wmqVSXtBlljv3CJ0CutjxTzZj/2XC3EsRMRi5DAI2IdixNzLNhQRctQiGUSOjFJhz9x18pLGfSzy2qeoAtVzfx5g2i1OGpLAF8+QUdRmJVj32H6vjaTJef/Z/KZaomsVtssr7tkohYNTeRXO7OjHnI4B358UVPqRigdRkAhJc2aBRwXB4q6ZYbLegn+uV/WU9qYvdwhb7r9Wwx5QZGs2OuLhox6ecL1b2FM4u0avWBjUMu+v3btO9P4zgiavhbrnlL8C/2jycAQAA</domkeep:sync>
  </metadata>
  <memory unit='MiB'>64</memory>
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
  </os>
  <devices>
    <graphics type='vnc' passwd='ours'/>
  </devices>
  <qemu:commandline>
    <qemu:arg value='-fw_cfg'/>
    <qemu:arg value='name=opt/ours,string=a'/>
    <qemu:arg value='-fw_cfg'/>
    <qemu:arg value='name=opt/theirs,string=a'/>
    <qemu:arg value='-smbios'/>
    <qemu:arg value='type=11,value=role=theirs'/>
    <qemu:arg value='-smbios'/>
    <qemu:arg value='type=11,value=role=ours'/>
  </qemu:commandline>
</domain>
