<domain type='kvm'>
  <name>tmpl</name>
  <title></title>
  <metadata>
  </metadata>
  <memory unit='M'>768</memory>
  <currentMemory unit='M'>768</currentMemory>
  <memoryBacking>
  </memoryBacking>
  <vcpu placement='static' current='2'>2</vcpu>
  <iothreads>0</iothreads>
  <cputune>
  </cputune>
  <os><type arch='x86_64' machine='q35'>hvm</type><cmdline/></os>
  <features/>
  <pm/>
  <devices>
    <disk type='file' device='disk'><driver/><source file='/srv/a.img'/><backingStore/><target dev='vda' bus='virtio'/><iotune/><serial/></disk>
    <interface type='network'><mac/><source network='default'/><target/><bandwidth/><driver/><model type='virtio'/><alias/></interface>
    <controller type='scsi' model='virtio-scsi'><driver/></controller>
    <memballoon model='virtio'><stats period='0'/></memballoon>
  </devices>
</domain>
