#pragma once

#include <H5Cpp.h>

#include <filesystem>
#include <string>
#include <vector>

// One-dimensional datasets and attributes, for the writer and the reader of result files.
namespace rehearse::hdf5 {

inline constexpr const char* kFormatName = "rehearse-results";
/// An attribute that says that the file must end with its checksum, so that losing the end loses no guard.
inline constexpr const char* kChecksumAttribute = "checksum";
inline constexpr std::size_t kRowsInABlock = 1024;

/// Without HDF5's lock, which some shared file systems refuse. A result file is written once and then
/// renamed.
H5::H5File open_file(const std::filesystem::path& path, unsigned int mode);

void set_text(const H5::H5Object& object, const std::string& name, const std::string& text);
void set_number(const H5::H5Object& object, const std::string& name, std::int64_t number);
std::string text_of(const H5::H5Object& object, const std::string& name);
std::int64_t number_of(const H5::H5Object& object, const std::string& name);

H5::StrType text_type();
std::size_t size_of(const H5::DataSet& column);

/// Makes the groups on the way to `path`, and leaves out the time stamp.
H5::DataSet add_dataset(const H5::H5File& file, const std::string& path, const H5::DataType& type,
                        const H5::DataSpace& space);
H5::DataSet add_column(const H5::H5File& file, const std::string& path, bool of_text, std::size_t rows);

void write(const H5::DataSet& column, std::size_t first, const std::vector<double>& values);
void write(const H5::DataSet& column, std::size_t first, const std::vector<std::string>& values);
std::vector<double> read_numbers(const H5::DataSet& column, std::size_t first, std::size_t count);
std::vector<std::string> read_texts(const H5::DataSet& column, std::size_t first, std::size_t count);

}  // namespace rehearse::hdf5
