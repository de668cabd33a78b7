<domain type='kvm'>
  <name>pg</name>
  <genid/>
  <memory unit='GiB'>8</memory>
  <blkiotune><weight>800</weight></blkiotune>
  <vcpu placement='auto'>4</vcpu>
  <iothreadids><iothread id='2'/><iothread id='4'/></iothreadids>
  <cputune><iothreadsched iothreads='2,4' scheduler='batch'/><vcpusched vcpus='0,2' scheduler='rr' priority='5'/><vcpusched vcpus='1' scheduler='idle'/></cputune>
  <os><type machine='q35'>hvm</type></os>
  <devices>
    <controller type='scsi' model='virtio-scsi'><driver queues='4' iothread='2'/></controller>
    <disk type='block'><driver name='qemu' cache='none' io='native' error_policy='stop' detect_zeroes='unmap'/><source dev='/dev/vg/pg'/><target dev='sdb'/><blockio logical_block_size='512' physical_block_size='4096'/><shareable/></disk>
    <disk type='file' snapshot='external'><driver type='qcow2'/><source file='/srv/top.qcow2'/><backingStore type='file'><format type='qcow2'/><source file='/srv/base.qcow2'/></backingStore><target dev='sda'/><address type='drive' unit='3'/></disk>
    <disk type='file'><driver type='raw'/><source file='/srv/enc.img'/><target dev='vda'/><encryption format='luks'><secret type='passphrase' uuid='0a81f5b2-8403-7b23-c8d6-21ccc2f80d6f'/></encryption></disk>
  </devices>
</domain>
