<domain type="kvm">
  <name>win-build</name>
  <memory unit="MiB">8192</memory>
  <vcpu>4</vcpu>
  <os><type machine="q35">hvm</type><loader readonly="yes" secure="no" type="pflash">/usr/share/OVMF/OVMF_CODE_4M.fd</loader><nvram template="/usr/share/OVMF/OVMF_VARS_4M.fd">/srv/nvram/win.fd</nvram></os>
  <features><pae></pae><acpi></acpi><apic></apic></features>
  <devices>
    <disk type="block" device="disk"><source dev="/dev/vg0/win"></source><target dev="vda" bus="virtio"></target></disk>
    <interface type="direct"><source dev="eno1" mode="bridge"></source><model type="virtio"></model></interface>
    <interface type="direct"><source dev="eno2"></source></interface>
    <tpm model="tpm-crb"><backend type="emulator" version="2.0" persistent_state="no"></backend></tpm>
    <graphics type="spice" autoport="yes"><listen type="none"></listen></graphics>
    <video><model type="qxl"></model></video>
  </devices>
</domain>
