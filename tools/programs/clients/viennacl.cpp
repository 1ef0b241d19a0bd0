// solve NUMBERS SIDE ORDER ROUNDS reads a grid, a matrix and a vector, and writes a file for each result.
#define CL_TARGET_OPENCL_VERSION 120
#define VIENNACL_WITH_OPENCL
#include <fstream>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/coordinate_matrix.hpp>
#include <viennacl/linalg/cg.hpp>
#include <viennacl/linalg/lu.hpp>
#include <viennacl/linalg/prod.hpp>
#include <viennacl/matrix.hpp>

using Vector = viennacl::vector<double>;
using Matrix = viennacl::matrix<double>;
using viennacl::linalg::prod;

static std::vector<double> read(std::istream &file, size_t count) {
  std::vector<double> values(count);
  file.read(reinterpret_cast<char *>(values.data()), count * sizeof(double));
  return values;
}

static void write(const char *name, const Vector &result) {
  std::vector<double> values(result.size());
  viennacl::fast_copy(result, values);
  std::ofstream(name).write(reinterpret_cast<char *>(values.data()), values.size() * sizeof(double));
}

// Five times a point less its four neighbours, on a grid that wraps around.
static std::vector<std::map<unsigned, double>> stencil(unsigned side) {
  std::vector<std::map<unsigned, double>> rows(side * side);
  for (unsigned at = 0; at < side * side; at++) {
    unsigned y = at / side, x = at % side;
    rows[at][at] = 5;
    for (unsigned step : {1u, side - 1})
      rows[at][y * side + (x + step) % side] = rows[at][(y + step) % side * side + x] = -1;
  }
  return rows;
}

int main(int count, char **arguments) {
  if (count != 5) return 2;
  std::ifstream file(arguments[1]);
  unsigned side = std::stoi(arguments[2]), order = std::stoi(arguments[3]), points = side * side;
  Vector grid(points), vector(order);
  Matrix dense(order, order);
  viennacl::fast_copy(read(file, points), grid);
  std::vector<std::vector<double>> rows;
  while (rows.size() < order) rows.push_back(read(file, order));
  viennacl::copy(rows, dense);
  viennacl::fast_copy(read(file, order), vector);
  viennacl::compressed_matrix<double> by_rows(points, points);
  viennacl::coordinate_matrix<double> by_entries(points, points);
  auto entries = stencil(side);
  viennacl::copy(entries, by_rows);
  viennacl::copy(entries, by_entries);

  for (int round = std::stoi(arguments[4]); round > 0; round--) {
    Vector image = prod(by_rows, grid);
    write("csr", image);
    write("coo", prod(by_entries, grid));
    write("cg", viennacl::linalg::solve(by_rows, image, viennacl::linalg::cg_tag(1e-9, 100)));
    Matrix square = prod(dense, dense), factors = dense;
    write("product", prod(square, vector));
    Vector solution = vector;
    viennacl::linalg::lu_factorize(factors);
    viennacl::linalg::lu_substitute(factors, solution);
    write("lu", solution);
  }
}
