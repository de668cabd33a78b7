<pool type='logical'>
  <name>vg0</name>
  <source><device path='/dev/sdb'/></source>
</pool>
