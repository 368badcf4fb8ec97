#include "analysis/output/result_file.hpp"

#include <H5Cpp.h>

#include <algorithm>
#include <vector>

#include "analysis/version.hpp"

namespace rehearse {
namespace {

H5::StrType text_type() {
  const H5::StrType type(H5::PredType::C_S1, H5T_VARIABLE);
  type.setCset(H5T_CSET_UTF8);
  return type;
}

H5::DataSpace space_of(std::size_t count) {
  const hsize_t size = count;
  return {1, &size};
}

void set_attribute(const H5::H5Object& object, const std::string& name, const std::string& text) {
  object.createAttribute(name, text_type(), H5::DataSpace()).write(text_type(), text);
}

/// Makes the groups on the way to `path`, and leaves out the time stamp.
H5::DataSet add_dataset(const H5::H5File& file, const std::string& path, const H5::DataType& type,
                        const H5::DataSpace& space) {
  const H5::DSetCreatPropList untimed;
  H5Pset_obj_track_times(untimed.getId(), false);
  const H5::LinkCreatPropList with_groups;
  H5Pset_create_intermediate_group(with_groups.getId(), 1);
  return file.createDataSet(path, type, space, untimed, H5::DSetAccPropList::DEFAULT, with_groups);
}

void add_column(const H5::H5File& file, const std::string& path, Unit unit,
                const std::vector<double>& values) {
  const H5::DataSet column = add_dataset(file, path, H5::PredType::IEEE_F64LE, space_of(values.size()));
  if (!values.empty()) column.write(values.data(), H5::PredType::NATIVE_DOUBLE);
  set_attribute(column, "unit", std::string(symbol_of(unit)));
}

void add_texts(const H5::H5File& file, const std::string& path, const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  const H5::DataSet column = add_dataset(file, path, text_type(), space_of(texts.size()));
  if (!texts.empty()) column.write(pointers.data(), text_type());
}

void add_result(const H5::H5File& file, const Result& result) {
  add_texts(file, "results/status", {result.fits() ? "ok" : "does_not_fit"});
  add_column(file, "results/fits", Unit::count, {result.fits() ? 1.0 : 0.0});
  for (const Metric& metric : result.metrics)
    add_column(file, "results/" + metric.info.name, metric.info.unit, {metric.value});
  for (const Split& split : result.splits) {
    for (const Metric& part : split.parts) {
      add_column(file, "results/" + split.info.name + "." + part.info.name, part.info.unit, {part.value});
    }
  }
  for (const Table& table : result.tables) {
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      std::vector<double> values(table.rows.size());
      std::ranges::transform(table.rows, values.begin(),
                             [index](const std::vector<double>& row) { return row[index]; });
      add_column(file, "tables/" + table.name + "/" + table.columns[index].name, table.columns[index].unit,
                 values);
    }
  }
  Notes notes = result.notes;
  if (result.misfit) notes.insert(notes.begin(), *result.misfit);
  add_texts(file, "notes", notes);
}

}  // namespace

// The file is built in memory, because HDF5 cannot recover from a write that fails half-way.
std::string to_hdf5(const Result& result, const std::string& scenario_yaml) try {
  H5::Exception::dontPrint();
  const H5::FileAccPropList in_memory;
  in_memory.setCore(1 << 16, /*backing_store=*/false);
  const H5::H5File file("result", H5F_ACC_TRUNC, H5::FileCreatPropList::DEFAULT, in_memory);
  set_attribute(file, "format", "rehearse-results");
  file.createAttribute("format_version", H5::PredType::STD_I32LE, H5::DataSpace())
      .write(H5::PredType::NATIVE_INT, &kResultFormat);
  set_attribute(file, "rehearse_version", version());
  set_attribute(file, "title", result.title);
  add_dataset(file, "scenario", text_type(), H5::DataSpace()).write(scenario_yaml, text_type());
  add_result(file, result);

  file.flush(H5F_SCOPE_GLOBAL);
  std::string image(std::max<ssize_t>(0, H5Fget_file_image(file.getId(), nullptr, 0)), '\0');
  if (H5Fget_file_image(file.getId(), image.data(), image.size()) <= 0)
    throw SimulationError("HDF5 gave no file image");
  return image;
} catch (const H5::Exception& error) {
  throw SimulationError("HDF5 failed: " + error.getDetailMsg());
}

}  // namespace rehearse
