<pool type='dir'>
  <name>images</name>
  <target>
    <path>/srv/images/</path>
    <permissions><mode>750</mode></permissions>
  </target>
</pool>
