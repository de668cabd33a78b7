<network xmlns:dnsmasq="http://libvirt.org/schemas/network/dnsmasq/1.0">
  <name>office</name>
  <forward mode="nat"/>
  <domain name="office.test" localOnly="yes"/>
  <dns>
    <host ip="192.168.50.10">
      <hostname>printer</hostname>
    </host>
  </dns>
  <ip address="192.168.50.1" netmask="255.255.255.0">
    <dhcp>
      <range start="192.168.50.100" end="192.168.50.199"/>
      <!-- The printer needs a fixed address. -->
      <host mac="52:54:00:AA:00:01" name="printer" ip="192.168.50.10"/>
      <host mac="52:54:00:AA:00:02" ip="192.168.50.11">
        <lease expiry="30"/>
      </host>
    </dhcp>
  </ip>
  <dnsmasq:options>
    <dnsmasq:option value="dhcp-option=42,192.168.50.1"/>
  </dnsmasq:options>
</network>
