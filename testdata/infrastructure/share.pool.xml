<pool type='netfs' xmlns:fs='http://libvirt.org/schemas/storagepool/fs/1.0'>
  <name>share</name>
  <capacity unit='GiB'>100</capacity>
  <source><host name='files.example'/><dir path='/export/vms'/><protocol ver='4'/></source>
  <target><path>/mnt/share</path></target>
  <fs:mount_opts><fs:option name='noatime'/><fs:option name='nodev'/></fs:mount_opts>
</pool>
