<domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>pine</name>
  <memory unit='MiB'>4096</memory>
  <os><type arch='s390x' machine='s390-ccw-virtio'>hvm</type></os>
  <devices>
    <disk type='file' device='disk'>
      <driver name='qemu' type='raw'/>
      <source file='/srv/ign/pine.ign'/>
      <target dev='vda' bus='virtio'/>
      <readonly/>
      <serial>ignition</serial>
    </disk>
  </devices>
</domain>
