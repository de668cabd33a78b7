<domain type='kvm'>
  <name>vars</name>
  <memory unit='GiB'>1</memory>
  <os firmware='efi'><type machine='pc'>hvm</type><loader secure='no'/><nvram>/srv/vars.fd</nvram></os>
  <features><acpi/></features>
</domain>
