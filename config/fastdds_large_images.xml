<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's default shared-memory segment, 512 kB, is smaller than one raw image, so best-effort frames get lost.
  The segment belongs to the publisher. Name this file in the environment of the camera's driver:
  FASTRTPS_DEFAULT_PROFILES_FILE up to Jazzy, and FASTDDS_DEFAULT_PROFILES_FILE from Kilted on.

  It takes 32 MiB of /dev/shm for each process that names it, and Docker gives 64 MiB unless told otherwise.
  It adds no network transport, so settings that keep ROS on one host still do.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <!-- Used where discovery is kept to this host, which turns the built-in transports off. -->
      <userTransports>
        <transport_id>large_segment</transport_id>
      </userTransports>
      <!-- The built-in segment is twice this size. -->
      <sendSocketBufferSize>8388608</sendSocketBufferSize>
    </rtps>
  </participant>
</profiles>
