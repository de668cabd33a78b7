<domain type='kvm'>
  <name>secure</name>
  <memory unit='GiB'>4</memory>
  <os firmware='efi'>
    <type arch='x86_64' machine='q35'>hvm</type>
    <firmware><feature enabled='yes' name='secure-boot'/><feature enabled='yes' name='enrolled-keys'/></firmware>
    <loader secure='yes'/>
  </os>
  <features><acpi/><smm state='on'/></features>
  <devices><tpm><backend type='emulator'/></tpm></devices>
</domain>
