<domain type='qemu'>
  <name>s390x</name>
  <uuid>7c1f0e52-3b4a-4d6e-9f10-2a5b8c7d6e04</uuid>
  <memory unit='MiB'>64</memory>
  <os><type arch='s390x' machine='s390-ccw-virtio-7.2'>hvm</type></os>
  <devices>
    <disk type='file' device='disk'><source file='DIR/a.img'/><target dev='vda'/></disk>
    <disk type='file' device='disk'><source file='DIR/b.img'/><target dev='vdb'/></disk>
    <interface type='user'><mac address='52:54:00:00:04:01'/><model type='virtio'/></interface>
    <console type='pty'><target type='sclp'/></console>
  </devices>
</domain>
