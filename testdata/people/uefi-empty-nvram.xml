<domain type='kvm'>
  <name>ms</name>
  <memory unit='GiB'>1</memory>
  <os><type machine='q35'>hvm</type><loader readonly='yes' secure='yes' type='pflash'>/usr/share/OVMF/OVMF_CODE_4M.ms.fd</loader><nvram/></os>
  <features><acpi/><smm state='on'><tseg>48</tseg></smm></features>
</domain>
