cmake_minimum_required(VERSION 3.16)
project(vidrec_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(message_packages action_msgs builtin_interfaces geometry_msgs shape_msgs std_msgs)
foreach(package ${message_packages})
  find_package(${package} REQUIRED)
endforeach()
file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

# Scripts name the Python that built them, so they find a virtual environment's packages from any shell.
function(install_script name module destination)
  set(script "${PROJECT_BINARY_DIR}/scripts/${name}")
  configure_file(tools/script.in "${script}" @ONLY)
  install(PROGRAMS "${script}" DESTINATION ${destination})
endfunction()

install_script(vidrec cli.main bin)
foreach(node player recognizer tracker trainer)
  install_script(${node} nodes.${node} lib/${PROJECT_NAME})
endforeach()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test TIMEOUT 1200 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    APPEND_ENV "PATH=${CMAKE_INSTALL_PREFIX}/lib/${PROJECT_NAME}")
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# The generator has already called ament_python_install_package for this name, and up to Kilted a second call fails.
# So the source goes into the generated package, and replaces its empty __init__.py. This must come last: from
# ament_cmake 2.8.7 on, it is ament_package that installs the generated package.
install(DIRECTORY ${PROJECT_NAME} DESTINATION "${PYTHON_INSTALL_DIR}" PATTERN "*.pyc" EXCLUDE)
