! Automatic arrays, temporaries, recursion, an internal procedure, and formatted output.
program arrays
  implicit none
  real(8), allocatable :: matrix(:, :)
  character(80) :: text
  integer :: i

  matrix = reshape([(sqrt(real(i, 8)), i = 1, 36)], [6, 6])
  write (text, '(f12.3, 1x, i0)') trace_of_power(matrix, 3), count(matrix > 2)
  read (text, *) matrix(1, 1)
  if (matrix(1, 1) < 0) error stop
contains
  recursive function trace_of_power(base, exponent) result(trace)
    real(8), intent(in) :: base(:, :)
    integer, intent(in) :: exponent
    real(8) :: trace, shifted(size(base, 1), size(base, 2))
    integer :: j

    shifted = cshift(matmul(base, transpose(matrix)), 1)
    trace = sum([(shifted(j, j), j = 1, size(base, 1))])
    if (exponent > 1) trace = log(trace) + trace_of_power(shifted, exponent - 1)
  end function
end program
