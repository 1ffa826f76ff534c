<linker>
  <assembly fullname="NDNet.Tests">
    <type fullname="NDNet.Tests.Gpu.*" preserve="all" />
    <type fullname="NDNet.Tests.Samples" preserve="all" />
  </assembly>
</linker>
