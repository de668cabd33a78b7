<domain type='kvm'>
  <name>desk</name>
  <uuid>def734bb-e2ca-44ee-80f5-0ea0f2593aaa</uuid>
  <memory unit='GiB'>8</memory>
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
    <loader readonly='yes' type='pflash'>/nix/store/abc-OVMF/FV/OVMF_CODE.ms.fd</loader>
    <nvram template='/nix/store/abc-OVMF/FV/OVMF_VARS.ms.fd'>/srv/desk.nvram</nvram>
  </os>
  <features>
    <acpi/><apic/>
    <hyperv mode='custom'><relaxed state='on'/><vapic state='on'/><spinlocks state='on' retries='0x1fff'/><vpindex state='on'/><runtime state='on'/><synic state='on'/><stimer state='on'><direct state='on'/></stimer><reset state='on'/><vendor_id state='on' value='KVM Hv'/><frequencies state='on'/></hyperv>
  </features>
  <clock offset='localtime'><timer name='rtc' tickpolicy='catchup'/><timer name='hypervclock' present='yes'/></clock>
  <pm><suspend-to-mem enabled='no'/><suspend-to-disk enabled='no'/></pm>
  <devices>
    <disk type='file' device='disk'><driver name='qemu' type='qcow2'/><source file='/srv/desk.qcow2'/><target dev='sda' bus='sata'/></disk>
    <disk type='file' device='cdrom'><driver name='qemu' type='raw'/><source file='/srv/win.iso' startupPolicy='mandatory'/><target dev='hdc' bus='sata'/><readonly/></disk>
    <interface type='bridge'><source bridge='virbr0'/><model type='e1000e'/></interface>
    <channel type='spiceport'><source channel='org.spice-space.webdav.0'/><target type='virtio' name='org.spice-space.webdav.0'/></channel>
    <tpm model='tpm-crb'><backend type='emulator' version='2.0'/></tpm>
    <graphics type='spice' autoport='yes'><listen type='address' address='127.0.0.1'/></graphics>
    <video><model type='qxl' ram='65536' vram='65536' vgamem='16384' heads='1' primary='yes'/></video>
  </devices>
</domain>
