yoke_add_library(descriptor_post SOURCES descriptor_post.cpp PUBLIC yoke::comm)

if(NOT YOKE_WITH_CUDA)
  yoke_add_library(transport_vmm SOURCES absent.cpp PUBLIC yoke::comm)
  return()
endif()

yoke_add_library(transport_vmm
  SOURCES driver.cpp kernels.cu multicast.cpp sharing.cpp vmm.cpp
  PUBLIC yoke::transport_common
  PRIVATE yoke::descriptor_post CUDA::cudart_static)
