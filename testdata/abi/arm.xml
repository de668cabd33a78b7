<domain type='qemu'>
  <name>arm</name>
  <uuid>7c1f0e52-3b4a-4d6e-9f10-2a5b8c7d6e03</uuid>
  <memory unit='MiB'>64</memory>
  <os><type arch='aarch64' machine='virt-7.2'>hvm</type></os>
  <features><gic version='3'/></features>
  <cpu mode='custom'><model>cortex-a57</model></cpu>
  <devices>
    <disk type='file' device='disk'><source file='DIR/a.img'/><target dev='vda'/></disk>
    <interface type='user'><mac address='52:54:00:00:03:01'/><model type='virtio'/></interface>
    <serial type='pty'/>
  </devices>
</domain>
