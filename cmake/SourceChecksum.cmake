# A script for `cmake -P`: writes OUTPUT, which defines source_checksum() over the files named in LIST.
file(STRINGS ${LIST} files)
set(checksums "")
foreach(file IN LISTS files)
  file(SHA1 ${file} checksum)
  string(APPEND checksums ${checksum})
endforeach()
string(SHA1 checksum "${checksums}")
file(WRITE ${OUTPUT} "#include \"analysis/version.hpp\"\n"
                     "std::string rehearse::source_checksum() { return \"${checksum}\"; }\n")
