<?xml version="1.0" encoding="UTF-8"?>
<!--
  A client may find a server before the server has found it. Fast DDS then holds the answer for only 0.1 s, and drops it.
  With this profile, the servers of services and actions wait for their callers.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time>
          <sec>15</sec>
        </max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
