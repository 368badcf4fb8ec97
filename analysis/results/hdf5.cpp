#include "analysis/results/hdf5.hpp"

#include <algorithm>

namespace rehearse::hdf5 {
namespace {

H5::DataSpace space_of(std::size_t count) {
  const hsize_t size = count;
  return {1, &size};
}

H5::DataSpace rows_of(const H5::DataSet& column, hsize_t first, hsize_t count) {
  const H5::DataSpace space = column.getSpace();
  if (space.getSimpleExtentNdims() != 1) throw H5::DataSetIException("read", "a column is not a list");
  space.selectHyperslab(H5S_SELECT_SET, &count, &first);
  return space;
}

}  // namespace

H5::StrType text_type() {
  const H5::StrType type(H5::PredType::C_S1, H5T_VARIABLE);
  type.setCset(H5T_CSET_UTF8);
  return type;
}

H5::H5File open_file(const std::filesystem::path& path, unsigned int mode) {
  const H5::FileAccPropList access;
  H5Pset_file_locking(access.getId(), false, true);
  return {path.string(), mode, H5::FileCreatPropList::DEFAULT, access};
}

void set_text(const H5::H5Object& object, const std::string& name, const std::string& text) {
  object.createAttribute(name, text_type(), H5::DataSpace()).write(text_type(), text);
}

void set_number(const H5::H5Object& object, const std::string& name, std::int64_t number) {
  object.createAttribute(name, H5::PredType::STD_I64LE, H5::DataSpace())
      .write(H5::PredType::NATIVE_INT64, &number);
}

namespace {

H5::Attribute single_value(const H5::H5Object& object, const std::string& name) {
  const H5::Attribute attribute = object.openAttribute(name);
  if (attribute.getSpace().getSimpleExtentNpoints() != 1)
    throw H5::AttributeIException("read", name + " is not one value");
  return attribute;
}

}  // namespace

std::string text_of(const H5::H5Object& object, const std::string& name) {
  const H5::Attribute attribute = single_value(object, name);
  std::string text;
  attribute.read(attribute.getStrType(), text);
  return text;
}

std::int64_t number_of(const H5::H5Object& object, const std::string& name) {
  std::int64_t number = 0;
  single_value(object, name).read(H5::PredType::NATIVE_INT64, &number);
  return number;
}

std::size_t size_of(const H5::DataSet& column) { return column.getSpace().getSimpleExtentNpoints(); }

H5::DataSet add_dataset(const H5::H5File& file, const std::string& path, const H5::DataType& type,
                        const H5::DataSpace& space) {
  const H5::DSetCreatPropList untimed;
  H5Pset_obj_track_times(untimed.getId(), false);
  const H5::LinkCreatPropList with_groups;
  H5Pset_create_intermediate_group(with_groups.getId(), 1);
  return file.createDataSet(path, type, space, untimed, H5::DSetAccPropList::DEFAULT, with_groups);
}

H5::DataSet add_column(const H5::H5File& file, const std::string& path, bool of_text, std::size_t rows) {
  if (of_text) return add_dataset(file, path, text_type(), space_of(rows));
  return add_dataset(file, path, H5::PredType::IEEE_F64LE, space_of(rows));
}

void write(const H5::DataSet& column, std::size_t first, const std::vector<double>& values) {
  if (values.empty()) return;
  column.write(values.data(), H5::PredType::NATIVE_DOUBLE, space_of(values.size()),
               rows_of(column, first, values.size()));
}

void write(const H5::DataSet& column, std::size_t first, const std::vector<std::string>& values) {
  if (values.empty()) return;
  std::vector<const char*> pointers(values.size());
  std::ranges::transform(values, pointers.begin(), &std::string::c_str);
  column.write(static_cast<const void*>(pointers.data()), text_type(), space_of(values.size()),
               rows_of(column, first, values.size()));
}

std::vector<double> read_numbers(const H5::DataSet& column, std::size_t first, std::size_t count) {
  std::vector<double> values(count);
  if (count > 0)
    column.read(values.data(), H5::PredType::NATIVE_DOUBLE, space_of(count), rows_of(column, first, count));
  return values;
}

std::vector<std::string> read_texts(const H5::DataSet& column, std::size_t first, std::size_t count) {
  if (count == 0) return {};
  std::vector<char*> pointers(count);
  void* const buffer = static_cast<void*>(pointers.data());
  column.read(buffer, text_type(), space_of(count), rows_of(column, first, count));
  std::vector<std::string> texts(count);
  std::ranges::transform(pointers, texts.begin(),
                         [](const char* text) { return text != nullptr ? text : ""; });
  H5::DataSet::vlenReclaim(buffer, text_type(), space_of(count));
  return texts;
}

}  // namespace rehearse::hdf5
