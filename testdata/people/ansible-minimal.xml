<domain type='kvm'>
  <name>db</name>
  <memory unit='GiB'>1</memory>
  <os><type>hvm</type></os>
</domain>
