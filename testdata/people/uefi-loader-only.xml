<domain type='kvm'>
  <name>loader</name>
  <memory unit='GiB'>1</memory>
  <os><type machine='q35'>hvm</type><loader readonly='yes' type='pflash'>/usr/share/OVMF/OVMF_CODE_4M.fd</loader></os>
  <features><acpi/></features>
</domain>
